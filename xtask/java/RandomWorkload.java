import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.zookeeper.CreateMode.*;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.Op;
import org.apache.zookeeper.ZooKeeper;

/**
 * RandomWorkload ADDRESS SEED REQUESTS: sends every kind of write that the release knows.
 * Requests are pipelined over several sessions, which is what makes snapshots fuzzy. So the seed
 * fixes the requests but not their order, and some of them fail, as in real logs.
 */
final class RandomWorkload {
    private static final int SESSIONS = 3;
    private static final int IN_FLIGHT = 16;
    private static final int ANY_VERSION = -1;

    private final String address;
    private final RandomValues random;
    private final List<ZooKeeper> sessions = new ArrayList<>();
    private final Semaphore window = new Semaphore(IN_FLIGHT);
    /** The nodes that probably exist, and those of them that may have children. */
    private final List<String> nodes = new ArrayList<>();
    private final List<String> parents = new ArrayList<>(List.of("", "/limited"));
    /** What replies have taught about those lists, for the sending thread to apply. */
    private final Queue<Runnable> lessons = new ConcurrentLinkedQueue<>();
    private volatile boolean disconnected;

    private RandomWorkload(String address, long seed) {
        this.address = address;
        this.random = new RandomValues(seed);
    }

    public static void main(String[] args) throws Exception {
        new RandomWorkload(args[0], Long.parseLong(args[1])).run(Integer.parseInt(args[2]));
    }

    private void run(int requests) throws Exception {
        while (sessions.size() < SESSIONS) {
            sessions.add(connect());
        }
        // Not pipelined: racing with changes to the root's children, it makes 3.8.0 log a wrong digest.
        sessions.get(0).setData("/", random.data(), ANY_VERSION);
        if (sessions.get(0).exists("/limited", false) == null) {
            setQuota(sessions.get(0), "/limited");
        }
        int sessionLength = Math.min(100, requests * 2 / 3);
        for (int sent = 1; sent <= requests; sent++) {
            window.acquire();
            if (disconnected) {
                throw new IllegalStateException("lost the server at " + address);
            }
            while (!lessons.isEmpty()) {
                lessons.remove().run();
            }
            send(random.oneOf(sessions));
            if (sent % sessionLength == 0) {
                replaceOldestSession();
            }
        }
        window.acquire(IN_FLIGHT);
    }

    private ZooKeeper connect() throws Exception {
        return Clients.connect(address, Clients.TIMEOUT_MILLIS + 1000 * random.below(10));
    }

    private static void setQuota(ZooKeeper client, String path) throws Exception {
        String quota = "/zookeeper/quota" + path;
        client.create(path, null, OPEN_ACL_UNSAFE, PERSISTENT);
        client.create(quota, null, OPEN_ACL_UNSAFE, PERSISTENT);
        client.create(quota + "/zookeeper_limits", "count=100000,bytes=-1".getBytes(UTF_8), OPEN_ACL_UNSAFE, PERSISTENT);
        client.create(quota + "/zookeeper_stats", "count=0,bytes=0".getBytes(UTF_8), OPEN_ACL_UNSAFE, PERSISTENT);
    }

    private void replaceOldestSession() throws Exception {
        ZooKeeper oldest = sessions.remove(0);
        // Replies come in order, so once this one is back, closing drops no other.
        oldest.create("/last-words-", random.data(), OPEN_ACL_UNSAFE, EPHEMERAL_SEQUENTIAL);
        oldest.close();
        sessions.add(connect());
    }

    private void send(ZooKeeper client) {
        int roll = nodes.isEmpty() ? 0 : random.below(100);
        if (roll < 34) {
            create(client);
        } else if (roll < 56) {
            client.setData(random.oneOf(nodes), random.data(), ANY_VERSION, (code, path, context, stat) -> answered(code), null);
        } else if (roll < 64) {
            client.setACL(random.oneOf(nodes), random.acl(), ANY_VERSION, (code, path, context, stat) -> answered(code), null);
        } else if (roll < 84) {
            client.delete(forgetNode(), ANY_VERSION, (code, path, context) -> answered(code), null);
        } else {
            client.multi(multi(), (code, path, context, results) -> answered(code), null);
        }
    }

    private void create(ZooKeeper client) {
        CreateMode mode = random.oneOf(Dialect.MODES);
        String node = newPath(mode);
        Dialect.create(client, node, mode, random, code -> created(code, node, mode));
    }

    private List<Op> multi() {
        List<Op> ops = new ArrayList<>();
        ops.add(Op.check("/limited", 0));
        ops.add(Op.setData(random.oneOf(nodes), random.data(), ANY_VERSION));
        if (random.below(3) == 0) {
            ops.add(Op.create("/never-created", random.data(), random.acl(), PERSISTENT));
            ops.add(Op.delete("/never-there", ANY_VERSION));
            return ops;
        }
        ops.add(Op.delete(forgetNode(), ANY_VERSION));
        CreateMode mode = random.oneOf(Dialect.MODES_IN_A_MULTI);
        ops.add(Op.create(newPath(mode), random.data(), random.acl(), mode));
        return ops;
    }

    private String newPath(CreateMode mode) {
        String path = random.oneOf(parents) + "/" + random.name();
        if (!mode.isSequential()) {
            nodes.add(path);
        }
        return path;
    }

    /** Without this, missing parents breed missing children until nearly every request fails. */
    private void created(int code, String path, CreateMode mode) {
        if (code == Code.OK.intValue() && Dialect.mayHaveChildren(mode)) {
            lessons.add(() -> parents.add(path));
        } else if (code == Code.NONODE.intValue()) {
            lessons.add(() -> {
                nodes.remove(path);
                parents.remove(path.substring(0, path.lastIndexOf('/')));
            });
        }
        answered(code);
    }

    private String forgetNode() {
        String path = nodes.remove(random.below(nodes.size()));
        parents.remove(path);
        return path;
    }

    private void answered(int code) {
        if (code == Code.CONNECTIONLOSS.intValue()) {
            disconnected = true;
        }
        window.release();
    }
}
