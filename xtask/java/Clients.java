import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.Watcher.Event.KeeperState;
import org.apache.zookeeper.ZooKeeper;

/** Opens sessions. A program that ends without closing them leaves them open on the server. */
final class Clients {
    /** Long enough that no session expires while a task runs. */
    static final int TIMEOUT_MILLIS = 30_000;

    static ZooKeeper connect(String address) throws Exception {
        return connect(address, TIMEOUT_MILLIS);
    }

    /** Makes a request fail if it gets no answer, so that {@link #replace} has its turn. Call it before connecting. */
    static void giveUpOnSilence() {
        System.setProperty("zookeeper.request.timeout", "4000");
    }

    static boolean isLost(KeeperException error) {
        return List.of("CONNECTIONLOSS", "REQUESTTIMEOUT").contains(error.code().name());
    }

    /**
     * A new session in place of one that has lost its server. A server of 3.8.0 may not answer a client that comes
     * during an election, and the old one would then wait for a third of its session's timeout.
     */
    static ZooKeeper replace(ZooKeeper lost, String address) throws Exception {
        Thread closer = new Thread(() -> {
            try {
                lost.close();
            } catch (InterruptedException ignored) {
                // The program is ending.
            }
        });
        closer.setDaemon(true);
        closer.start();
        return connect(address, 3000);
    }

    static ZooKeeper connect(String address, int timeoutMillis) throws Exception {
        CountDownLatch connected = new CountDownLatch(1);
        ZooKeeper client = new ZooKeeper(address, timeoutMillis, event -> {
            if (event.getState() == KeeperState.SyncConnected) {
                connected.countDown();
            }
        });
        if (!connected.await(TIMEOUT_MILLIS, TimeUnit.MILLISECONDS)) {
            throw new IllegalStateException("no server answers at " + address);
        }
        if (System.getProperty("xtask.login") != null) {
            client.addAuthInfo("digest", System.getProperty("xtask.login").getBytes());
        }
        return client;
    }
}
