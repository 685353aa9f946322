import static org.apache.zookeeper.CreateMode.PERSISTENT;
import static org.apache.zookeeper.CreateMode.PERSISTENT_SEQUENTIAL;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import org.apache.zookeeper.ZooKeeper;

/** Enqueue ADDRESS COUNT: adds that many sequential children to /queue, and prints the last path. */
final class Enqueue {
    public static void main(String[] args) throws Exception {
        ZooKeeper client = Clients.connect(args[0]);
        if (client.exists("/queue", false) == null) {
            client.create("/queue", null, OPEN_ACL_UNSAFE, PERSISTENT);
        }
        String last = "";
        for (int left = Integer.parseInt(args[1]); left > 0; left--) {
            last = client.create("/queue/entry-", new byte[] {(byte) left}, OPEN_ACL_UNSAFE, PERSISTENT_SEQUENTIAL);
        }
        System.out.print(last);
        client.close();
    }
}
