import java.util.ArrayList;
import java.util.List;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.data.Stat;

/** DumpTree ADDRESS: prints every node of a live server, with the stat that clients see. */
final class DumpTree {
    /** Several of the server's sweeps for expired containers and TTL nodes. */
    private static final int SETTLE_MILLIS = 300;

    public static void main(String[] args) throws Exception {
        ZooKeeper client = Clients.connect(args[0]);
        List<String> previous = null;
        List<String> lines = readTree(client);
        // Reading a tree is not atomic, so trust it only once it holds still.
        while (!lines.equals(previous)) {
            Thread.sleep(SETTLE_MILLIS);
            previous = lines;
            lines = readTree(client);
        }
        lines.forEach(System.out::println);
        client.close();
    }

    private static List<String> readTree(ZooKeeper client) throws Exception {
        List<String> lines = new ArrayList<>();
        readSubtree(client, "/", lines);
        return lines;
    }

    private static void readSubtree(ZooKeeper client, String path, List<String> lines) throws Exception {
        try {
            Stat stat = new Stat();
            byte[] data = client.getData(path, false, stat);
            lines.add(JsonLines.node(path, data, client.getACL(path, new Stat()), stat).toString());
            for (String child : JsonLines.childPaths(path, client.getChildren(path, false))) {
                readSubtree(client, child, lines);
            }
        } catch (KeeperException.NoNodeException swept) {
            // The parent's stat changed with it, so the next reading will differ from this one.
        }
    }
}
