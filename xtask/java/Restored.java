import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.zookeeper.server.DataTree;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;

/** What ZooKeeper's own restore reaches. */
record Restored(long zxid, DataTree tree, Map<Long, Integer> sessions) {
    /** Restores as a starting server does, but fails on a digest mismatch, which that only logs. */
    static Restored from(FileTxnSnapLog files) throws IOException {
        DataTree tree = new DataTree();
        tree.addDigestWatcher(zxid -> {
            throw new IllegalStateException("digest mismatch at " + JsonLines.hex(zxid));
        });
        Map<Long, Integer> sessions = new ConcurrentHashMap<>();
        long zxid = files.restore(tree, sessions, (header, txn, digest) -> {});
        return new Restored(zxid, tree, sessions);
    }

    ObjectNode stateLine() {
        return JsonLines.line("state")
            .put("zxid", JsonLines.hex(zxid))
            .put("nodes", tree.getNodeCount() - 1) // The root is in there as both "" and "/".
            .put("sessions", sessions.size())
            .put("digest", JsonLines.hex(tree.getTreeDigest()));
    }
}
