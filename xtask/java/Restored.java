import java.io.IOException;
import java.io.PrintStream;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.zookeeper.server.DataTree;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;

/** What ZooKeeper's own restore reaches. */
record Restored(long zxid, DataTree tree, Map<Long, Integer> sessions) {
    /** Restores as a starting server does, but fails on a digest mismatch, which that only logs. */
    static Restored from(FileTxnSnapLog files) throws IOException {
        DataTree tree = new DataTree();
        Dialect.failOnDigestMismatch(tree);
        Map<Long, Integer> sessions = new ConcurrentHashMap<>();
        return new Restored(Dialect.restore(files, tree, sessions), tree, sessions);
    }

    JsonObject stateLine() {
        return JsonLines.line("state")
            .put("zxid", JsonLines.hex(zxid))
            .put("nodes", tree.getNodeCount() - 1) // The root is in there as both "" and "/".
            .put("sessions", sessions.size())
            .put("digest", JsonLines.hex(Dialect.digest(tree)));
    }

    /** Prints what `zkstore export` would. */
    void export(PrintStream out) {
        out.println(stateLine());
        new TreeMap<>(sessions).forEach((id, timeout) -> out.println(
            JsonLines.line("session").put("id", JsonLines.hex(id)).put("timeout", timeout)));
        StoredNode.allIn(tree).forEach(node -> out.println(node.line()));
    }
}
