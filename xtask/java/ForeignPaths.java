import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.zookeeper.CreateMode.PERSISTENT;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import org.apache.zookeeper.ZooKeeper;

/** ForeignPaths ADDRESS NAME...: makes and changes a few nodes with each name, one write at a time. */
final class ForeignPaths {
    public static void main(String[] args) throws Exception {
        ZooKeeper client = Clients.connect(args[0]);
        client.create("/ascii", null, OPEN_ACL_UNSAFE, PERSISTENT);
        for (int arg = 1; arg < args.length; arg++) {
            String path = "/" + args[arg];
            client.create(path, args[arg].getBytes(UTF_8), OPEN_ACL_UNSAFE, PERSISTENT);
            client.create(path + "/kept", null, OPEN_ACL_UNSAFE, PERSISTENT);
            client.create(path + "/gone", null, OPEN_ACL_UNSAFE, PERSISTENT);
            client.setData(path + "/kept", "changed".getBytes(UTF_8), 0);
            client.delete(path + "/gone", 0);
        }
    }
}
