import java.io.File;
import java.util.TreeMap;
import org.apache.zookeeper.data.Stat;
import org.apache.zookeeper.server.DataNode;
import org.apache.zookeeper.server.DataTree;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;

/**
 * Export DATA_DIR LOG_DIR [ZXID]: prints what ZooKeeper restores, as `zkstore export` would.
 * Give it a copy: it stops at ZXID by truncating the logs there.
 */
final class Export {
    public static void main(String[] args) throws Exception {
        FileTxnSnapLog files = new FileTxnSnapLog(new File(args[1]), new File(args[0]));
        if (args.length > 2 && !files.truncateLog(Long.decode(args[2]))) {
            throw new IllegalStateException("cannot truncate the logs at " + args[2]);
        }
        Restored restored = Restored.from(files);
        System.out.println(restored.stateLine());
        new TreeMap<>(restored.sessions()).forEach((id, timeout) -> System.out.println(
            JsonLines.line("session").put("id", JsonLines.hex(id)).put("timeout", timeout)));
        printSubtree(restored.tree(), "/");
    }

    private static void printSubtree(DataTree tree, String path) {
        DataNode node = tree.getNode(path);
        System.out.println(JsonLines.node(path, node.getData(), tree.getACL(node), stored(node)));
        for (String child : JsonLines.childPaths(path, node.getChildren())) {
            printSubtree(tree, child);
        }
    }

    /** Undoes the two changes that are made to a stat for clients. */
    private static Stat stored(DataNode node) {
        Stat stat = new Stat();
        node.copyStat(stat);
        stat.setCversion(node.stat.getCversion());
        stat.setEphemeralOwner(node.stat.getEphemeralOwner());
        return stat;
    }
}
