import static org.apache.zookeeper.CreateMode.PERSISTENT;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.zookeeper.ZooKeeper;

/**
 * SteadyLoad ADDRESS NODES SECONDS RATE noise|text: sets values of 100 bytes on that many nodes in turn, at RATE writes a second, or as
 * fast as the servers take them if that is 0. With 0 SECONDS it creates the nodes instead. It prints how many writes it made.
 */
final class SteadyLoad {
    private static final int IN_FLIGHT = 500;
    private static final String TEXT = "{\"id\":\"%016x\",\"host\":\"worker-%03d.example\",\"state\":\"RUNNING\",\"timestamp\":\"%d\"}";

    public static void main(String[] args) throws Exception {
        ZooKeeper client = Clients.connect(args[0]);
        int nodes = Integer.parseInt(args[1]);
        int seconds = Integer.parseInt(args[2]);
        int rate = Integer.parseInt(args[3]);
        Semaphore room = new Semaphore(IN_FLIGHT);
        AtomicInteger failures = new AtomicInteger();
        Random random = new Random(1);
        long started = System.nanoTime();
        long count = 0;
        for (; seconds == 0 ? count < nodes : System.nanoTime() - started < seconds * 1_000_000_000L; count++) {
            while (rate > 0 && count * 1_000_000_000L / rate > System.nanoTime() - started) {
                Thread.sleep(1);
            }
            room.acquire();
            String path = "/node-" + count % nodes;
            byte[] value = new byte[100];
            random.nextBytes(value);
            if (args[4].equals("text")) {
                value = String.format(TEXT, random.nextLong(), random.nextInt(1000), System.currentTimeMillis()).getBytes();
            }
            if (seconds == 0) {
                client.create(path, value, OPEN_ACL_UNSAFE, PERSISTENT, (code, p, c, n) -> finish(code, failures, room), null);
            } else {
                client.setData(path, value, -1, (code, p, c, s) -> finish(code, failures, room), null);
            }
        }
        room.acquire(IN_FLIGHT);
        if (failures.get() > 0) {
            throw new IllegalStateException(failures + " writes failed");
        }
        System.out.print(count);
        client.close();
    }

    private static void finish(int code, AtomicInteger failures, Semaphore room) {
        if (code != 0) {
            failures.incrementAndGet();
        }
        room.release();
    }
}
