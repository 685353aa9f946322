import static org.apache.zookeeper.CreateMode.EPHEMERAL;
import static org.apache.zookeeper.CreateMode.PERSISTENT;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import java.util.Random;
import java.util.concurrent.Semaphore;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.ZooKeeper;

/**
 * HeavyLoad ADDRESS...: keeps hundreds of creates, writes and deletes in flight through each server, until it is killed. The tree stays
 * small. Requests may fail, as they do during an election.
 */
final class HeavyLoad {
    private static final int IN_FLIGHT = 300;
    private static final int PARENTS = 4;
    private static final int CHILDREN = 250;

    public static void main(String[] args) throws Exception {
        ZooKeeper[] clients = new ZooKeeper[args.length];
        for (int index = 0; index < args.length; index++) {
            clients[index] = Clients.connect(args[index]);
        }
        for (int parent = 0; parent < PARENTS; parent++) {
            clients[0].create("/heavy-" + parent, null, OPEN_ACL_UNSAFE, PERSISTENT);
        }
        for (int index = 0; index < args.length; index++) {
            ZooKeeper client = clients[index];
            Random random = new Random(index);
            new Thread(() -> load(client, random)).start();
        }
    }

    private static void load(ZooKeeper client, Random random) {
        Semaphore room = new Semaphore(IN_FLIGHT);
        for (;;) {
            room.acquireUninterruptibly();
            String path = "/heavy-" + random.nextInt(PARENTS) + "/" + random.nextInt(CHILDREN);
            byte[] value = new byte[20];
            random.nextBytes(value);
            int choice = random.nextInt(10);
            if (choice < 3) {
                client.create(path, value, OPEN_ACL_UNSAFE, choice == 0 ? EPHEMERAL : PERSISTENT, (code, p, c, n) -> finish(code, room), null);
            } else if (choice < 4) {
                client.delete(path, -1, (code, p, c) -> finish(code, room), null);
            } else {
                client.setData(path, value, -1, (code, p, c, s) -> finish(code, room), null);
            }
        }
    }

    private static void finish(int code, Semaphore room) {
        if (code == Code.SESSIONEXPIRED.intValue()) {
            Runtime.getRuntime().halt(1);
        }
        room.release();
    }
}
