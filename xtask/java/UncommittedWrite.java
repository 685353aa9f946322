import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.zookeeper.CreateMode.PERSISTENT_SEQUENTIAL;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.ZooKeeper;

/**
 * UncommittedWrite ADDRESS VALUE: makes a node, and prints its path. When a line comes on its input, it sets
 * the node's value. The caller has suspended the followers or the leader by then, so no answer comes.
 */
final class UncommittedWrite {
    public static void main(String[] args) throws Exception {
        ZooKeeper client = Clients.connect(args[0]);
        String path = client.create("/uncommitted-", null, OPEN_ACL_UNSAFE, PERSISTENT_SEQUENTIAL);
        System.out.println(path);
        System.in.read();
        try {
            client.setData(path, args[1].getBytes(UTF_8), -1);
        } catch (KeeperException.ConnectionLossException expected) {
            // The leader has been deposed.
        }
    }
}
