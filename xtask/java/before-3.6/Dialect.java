import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.zookeeper.CreateMode.*;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.zip.CRC32;
import org.apache.jute.Record;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.data.Stat;
import org.apache.zookeeper.server.DataTree;
import org.apache.zookeeper.server.persistence.FileTxnLog;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;
import org.apache.zookeeper.txn.TxnHeader;

/** The twin of from-3.6/Dialect. It keeps to 3.4: no create2, containers, TTL nodes or digests. */
final class Dialect {
    static final List<CreateMode> MODES = List.of(
        PERSISTENT, PERSISTENT, PERSISTENT, PERSISTENT_SEQUENTIAL, EPHEMERAL, EPHEMERAL, EPHEMERAL_SEQUENTIAL);
    static final List<CreateMode> MODES_IN_A_MULTI = List.of(PERSISTENT, EPHEMERAL);

    static boolean mayHaveChildren(CreateMode mode) {
        return mode == PERSISTENT;
    }

    static void create(ZooKeeper client, String node, CreateMode mode, RandomValues random, IntConsumer answered) {
        client.create(node, random.data(), random.acl(), mode, (code, path, context, name) -> answered.accept(code), null);
    }

    /** It has neither containers nor times to live. */
    static void createMortals(ZooKeeper client, String parent) {}

    static void reconfigure(String address, String joining, String leaving) {
        throw new UnsupportedOperationException("this release cannot be reconfigured");
    }

    static long restore(FileTxnSnapLog files, DataTree tree, Map<Long, Integer> sessions) throws IOException {
        return files.restore(tree, sessions, (header, txn) -> {});
    }

    static void append(FileTxnLog log, TxnHeader header, Record txn) throws IOException {
        log.append(header, txn);
    }

    static void failOnDigestMismatch(DataTree tree) {}

    /** The digest that a later release would give this tree, since an export always has one. */
    static long digest(DataTree tree) {
        return StoredNode.allIn(tree)
            .filter(node -> node.exists() && !node.path().startsWith("/zookeeper/"))
            .mapToLong(Dialect::digest)
            .sum();
    }

    private static long digest(StoredNode node) {
        Stat stat = node.stat();
        CRC32 crc = new CRC32();
        crc.update((node.path().equals("/") ? "" : node.path()).getBytes(UTF_8));
        crc.update(node.data() == null ? new byte[0] : node.data());
        crc.update(ByteBuffer.allocate(60)
            .putLong(stat.getCzxid()).putLong(stat.getMzxid()).putLong(stat.getPzxid())
            .putLong(stat.getCtime()).putLong(stat.getMtime())
            .putInt(stat.getVersion()).putInt(stat.getCversion()).putInt(stat.getAversion())
            .putLong(stat.getEphemeralOwner())
            .array());
        return crc.getValue();
    }
}
