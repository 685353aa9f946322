import static org.apache.zookeeper.CreateMode.PERSISTENT;
import static org.apache.zookeeper.CreateMode.PERSISTENT_SEQUENTIAL;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.ZooKeeper;

/**
 * Producer ADDRESS QUEUE: adds sequential children to /load and to QUEUE in turns, until a line comes on
 * its input. It prints the zxid of /load, and at the end each path that was acknowledged. It rides out every error.
 */
final class Producer {
    /** Once it has made this many nodes, it deletes and forgets the oldest for each new one. */
    private static final int KEPT = Integer.getInteger("xtask.keptNodes", Integer.MAX_VALUE);
    private static final long PAUSE_MILLIS = Long.getLong("xtask.pauseMs", 5);

    public static void main(String[] args) throws Exception {
        Clients.giveUpOnSilence();
        ZooKeeper client = Clients.connect(args[0]);
        client.create("/load", null, OPEN_ACL_UNSAFE, PERSISTENT);
        System.out.println(JsonLines.hex(client.exists("/load", false).getCzxid()));
        Queue<String> acknowledged = new ArrayDeque<>();
        while (System.in.available() == 0) {
            for (String parent : List.of("/load", args[1])) {
                try {
                    acknowledged.add(client.create(parent + "/item-", null, OPEN_ACL_UNSAFE, PERSISTENT_SEQUENTIAL));
                    if (acknowledged.size() > KEPT) {
                        client.delete(acknowledged.remove(), -1);
                    }
                } catch (KeeperException error) {
                    boolean isLost = Clients.isLost(error) || error instanceof KeeperException.SessionExpiredException;
                    client = isLost ? Clients.replace(client, args[0]) : client;
                    Thread.sleep(1);
                }
            }
            Thread.sleep(PAUSE_MILLIS);
        }
        acknowledged.forEach(System.out::println);
        client.close();
    }
}
