import static org.apache.zookeeper.CreateMode.PERSISTENT;
import static org.apache.zookeeper.CreateMode.PERSISTENT_SEQUENTIAL;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.ZooKeeper;

/**
 * TimedWrites ADDRESS: adds sequential children to /timed until it is killed. For each that is acknowledged,
 * it prints the time in milliseconds and the path. It rides out a lost server.
 */
final class TimedWrites {
    public static void main(String[] args) throws Exception {
        Clients.giveUpOnSilence();
        ZooKeeper client = Clients.connect(args[0]);
        client.create("/timed", null, OPEN_ACL_UNSAFE, PERSISTENT);
        while (true) {
            try {
                String path = client.create("/timed/item-", null, OPEN_ACL_UNSAFE, PERSISTENT_SEQUENTIAL);
                System.out.println(System.currentTimeMillis() + " " + path);
            } catch (KeeperException error) {
                if (!Clients.isLost(error)) {
                    throw error;
                }
                // It may or may not have been applied, and counts as not acknowledged.
                client = Clients.replace(client, args[0]);
            }
            Thread.sleep(10);
        }
    }
}
