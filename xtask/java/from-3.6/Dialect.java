import static org.apache.zookeeper.CreateMode.*;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import java.io.IOException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.apache.jute.Record;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.admin.ZooKeeperAdmin;
import org.apache.zookeeper.server.DataTree;
import org.apache.zookeeper.server.Request;
import org.apache.zookeeper.server.persistence.FileTxnLog;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;
import org.apache.zookeeper.txn.TxnDigest;
import org.apache.zookeeper.txn.TxnHeader;

/** All that the programs must say differently from 3.6 on. It has a twin for older releases. */
final class Dialect {
    static final List<CreateMode> MODES = List.of(
        PERSISTENT, PERSISTENT, PERSISTENT, PERSISTENT_SEQUENTIAL, EPHEMERAL, EPHEMERAL,
        EPHEMERAL_SEQUENTIAL, CONTAINER, PERSISTENT_WITH_TTL, PERSISTENT_SEQUENTIAL_WITH_TTL);
    static final List<CreateMode> MODES_IN_A_MULTI = List.of(PERSISTENT, EPHEMERAL, CONTAINER);
    private static final long DAY_MILLIS = 86_400_000;
    /** It takes a header, a body and a digest, or in 3.9 a request that holds all three. */
    private static final Method APPEND = Stream.of(FileTxnLog.class.getMethods())
        .filter(method -> method.getName().equals("append") && method.getParameterCount() != 2)
        .findFirst()
        .orElseThrow();

    static boolean mayHaveChildren(CreateMode mode) {
        return mode == PERSISTENT || mode == CONTAINER;
    }

    /** Sends a create with random contents, and gives the code of its reply to `answered`. */
    static void create(ZooKeeper client, String node, CreateMode mode, RandomValues random, IntConsumer answered) {
        // The type of the callback chooses between the two plain kinds, create and create2.
        if (!mode.isTTL() && random.below(2) == 0) {
            client.create(node, random.data(), random.acl(), mode, (code, path, context, name) -> answered.accept(code), null);
        } else {
            long ttl = mode.isTTL() ? random.oneOf(List.of(20L, DAY_MILLIS)) : -1;
            client.create(node, random.data(), random.acl(), mode, (code, path, context, name, stat) -> answered.accept(code), null, ttl);
        }
    }

    /** Creates a container with a child and a counter, and a node with a time to live. */
    static void createMortals(ZooKeeper client, String parent) throws Exception {
        client.create(parent + "/ttl", null, OPEN_ACL_UNSAFE, PERSISTENT_WITH_TTL, null, DAY_MILLIS);
        client.create(parent + "/container", null, OPEN_ACL_UNSAFE, CONTAINER);
        client.create(parent + "/container/stays", null, OPEN_ACL_UNSAFE, PERSISTENT);
        client.delete(client.create(parent + "/container/goes", null, OPEN_ACL_UNSAFE, PERSISTENT), -1);
    }

    static void reconfigure(String address, String joining, String leaving) throws Exception {
        for (int attempt = 1; ; attempt++) {
            try {
                new ZooKeeperAdmin(address, Clients.TIMEOUT_MILLIS, event -> {}).reconfigure(joining, leaving, null, -1, null);
                return;
            } catch (KeeperException noQuorumYet) {
                if (attempt == 50) {
                    throw noQuorumYet;
                }
                Thread.sleep(200);
            }
        }
    }

    static long restore(FileTxnSnapLog files, DataTree tree, Map<Long, Integer> sessions) throws IOException {
        return files.restore(tree, sessions, (header, txn, digest) -> {});
    }

    static void append(FileTxnLog log, TxnHeader header, Record txn) throws Exception {
        TxnDigest digest = new TxnDigest(2, header.getZxid());
        if (APPEND.getParameterCount() == 3) {
            APPEND.invoke(log, header, txn, digest);
        } else {
            Request request = new Request(header.getClientId(), header.getCxid(), header.getType(), header, txn, header.getZxid());
            request.setTxnDigest(digest);
            APPEND.invoke(log, request);
        }
    }

    static void failOnDigestMismatch(DataTree tree) {
        tree.addDigestWatcher(zxid -> {
            throw new IllegalStateException("digest mismatch at " + JsonLines.hex(zxid));
        });
    }

    static long digest(DataTree tree) {
        return tree.getTreeDigest();
    }
}
