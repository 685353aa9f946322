import static org.apache.zookeeper.CreateMode.PERSISTENT;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import org.apache.zookeeper.ZooKeeper;

/** PlainWrites ADDRESS COUNT: sets one new node's value that many times, one write at a time. */
final class PlainWrites {
    public static void main(String[] args) throws Exception {
        ZooKeeper client = Clients.connect(args[0], Clients.TIMEOUT_MILLIS);
        String path = client.create("/plain-writes", null, OPEN_ACL_UNSAFE, PERSISTENT);
        for (int left = Integer.parseInt(args[1]); left > 0; left--) {
            client.setData(path, new byte[] {(byte) left}, -1);
        }
        client.close();
    }
}
