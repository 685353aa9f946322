import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.zookeeper.CreateMode.*;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.zookeeper.Op;
import org.apache.zookeeper.ZooDefs.Perms;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.data.ACL;
import org.apache.zookeeper.data.Id;

/**
 * Subtrees ADDRESS COMMAND ARGUMENT: makes and deletes subtrees for an undo.
 *
 * <ul>
 *   <li>app COUNT: makes /app, with every kind of node and that many plain ones.
 *   <li>guarded PATH: makes a node that only alice (digest), bob (SASL) and carol (TLS) may use.
 *   <li>one-by-one COUNT: makes that many nodes under /bench, and prints the seconds that it took.
 *   <li>next PATH: makes a sequential child, and prints its path.
 *   <li>delete PATH: deletes a subtree, children first.
 * </ul>
 */
final class Subtrees {
    /** The digest of alice:wonder. */
    private static final Id ALICE = new Id("digest", "alice:8y0lhh/7xkdEiwhX7vo9i+/Nmzc=");
    private static final int PER_MULTI = 200;
    private static final int PER_PARENT = 100;

    private static ZooKeeper client;

    public static void main(String[] args) throws Exception {
        client = Clients.connect(args[0]);
        switch (args[1]) {
            case "app" -> makeApp(Integer.parseInt(args[2]));
            case "guarded" -> client.create(args[2], null, guards(), PERSISTENT);
            case "one-by-one" -> System.out.print(makeOneByOne(Integer.parseInt(args[2])));
            case "next" -> System.out.print(client.create(args[2] + "/item-", null, OPEN_ACL_UNSAFE, PERSISTENT_SEQUENTIAL));
            case "delete" -> deleteAll(args[2]);
            default -> throw new IllegalArgumentException(args[1]);
        }
        // The session stays open, and its ephemeral with it.
        System.exit(0);
    }

    private static void makeApp(int plainNodes) throws Exception {
        make("/app", "top".getBytes(UTF_8));
        make("/app/null", null);
        make("/app/empty", new byte[0]);
        make("/app/binary", new byte[] {0, -1, 27});
        make("/app/gr\u00fc\u00dfe", new byte[8000]);
        make("/app/config", null);
        for (int version = 1; version <= 30; version++) {
            client.setData("/app/config", new byte[] {(byte) version}, -1);
        }
        client.create("/app/lock", null, OPEN_ACL_UNSAFE, EPHEMERAL);
        Dialect.createMortals(client, "/app");

        List<ACL> locked = new ArrayList<>(List.of(new ACL(Perms.ALL, ALICE)));
        client.create("/app/secret", new byte[] {1}, locked, PERSISTENT);
        client.create("/app/secret/key", new byte[] {2}, locked, PERSISTENT);
        client.setACL("/app/secret", new ArrayList<>(List.of(new ACL(Perms.READ, ALICE))), -1);

        makeQueue("/app/queue", 25, 5);
        makeQueue("/app/drained", 7, 0);
        makeQueue("/app/busy", 500, 0);
        List<Op> creates = new ArrayList<>();
        for (int number = 0; number < plainNodes; number++) {
            creates.add(Op.create(plainPath("/app/plain", number), plainValue(number), OPEN_ACL_UNSAFE, PERSISTENT));
        }
        inMultis(creates);
    }

    /** Leaves items from the middle, so that their names do not show the counter. */
    private static void makeQueue(String path, int issued, int left) throws Exception {
        make(path, null);
        List<Op> writes = new ArrayList<>();
        for (int number = 0; number < issued; number++) {
            writes.add(Op.create(path + "/item-", new byte[] {(byte) number}, OPEN_ACL_UNSAFE, PERSISTENT_SEQUENTIAL));
            if (number < issued / 2 || number >= issued / 2 + left) {
                writes.add(Op.delete(String.format("%s/item-%010d", path, number), -1));
            }
        }
        inMultis(writes);
    }

    private static double makeOneByOne(int count) throws Exception {
        long start = System.nanoTime();
        for (int number = 0; number < count; number++) {
            make(plainPath("/bench", number), plainValue(number));
        }
        return (System.nanoTime() - start) / 1e9;
    }

    /** The top, then groups that each start with their parent. */
    private static String plainPath(String top, int number) {
        String group = top + "/group" + (number - 1) / PER_PARENT;
        return number == 0 ? top : (number - 1) % PER_PARENT == 0 ? group : group + "/node" + number;
    }

    private static byte[] plainValue(int number) {
        return String.format("%100d", number).getBytes(UTF_8);
    }

    private static void deleteAll(String top) throws Exception {
        List<String> paths = new ArrayList<>(List.of(top));
        for (int next = 0; next < paths.size(); next++) {
            // A plain node is known to be a leaf, which saves most of the requests.
            if (!paths.get(next).matches(".*/node[0-9]+")) {
                paths.addAll(JsonLines.childPaths(paths.get(next), client.getChildren(paths.get(next), false)));
            }
        }
        paths.sort(Collections.reverseOrder());
        inMultis(paths.stream().map(path -> Op.delete(path, -1)).toList());
    }

    private static List<ACL> guards() {
        List<ACL> acl = new ArrayList<>(List.of(new ACL(Perms.ALL, ALICE), new ACL(Perms.ALL, new Id("sasl", "bob"))));
        if (Boolean.getBoolean("xtask.tls")) {
            acl.add(new ACL(Perms.ALL, new Id("x509", "CN=carol")));
        }
        return acl;
    }

    private static void make(String path, byte[] data) throws Exception {
        client.create(path, data, OPEN_ACL_UNSAFE, PERSISTENT);
    }

    private static void inMultis(List<Op> writes) throws Exception {
        for (int start = 0, end; start < writes.size(); start = end) {
            end = Math.min(writes.size(), start + PER_MULTI);
            // A server must not find the container empty between two multis.
            while (end < writes.size() && writes.get(end).getPath().contains("/container")) {
                end++;
            }
            client.multi(writes.subList(start, end));
        }
    }
}
