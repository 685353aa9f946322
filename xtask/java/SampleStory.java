import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.zookeeper.CreateMode.*;
import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.Op;
import org.apache.zookeeper.ZooKeeper;

/** SampleStory ADDRESS: a few seconds in the life of a small cluster, for the docs to investigate. */
final class SampleStory {
    private final String address;
    private final ZooKeeper deployer;
    private final ZooKeeper worker;
    private final Queue<String> jobs = new ArrayDeque<>();
    private int orders = 1000;

    private SampleStory(String address) throws Exception {
        this.address = address;
        deployer = Clients.connect(address);
        worker = Clients.connect(address);
    }

    public static void main(String[] args) throws Exception {
        new SampleStory(args[0]).tell();
    }

    private void tell() throws Exception {
        install();
        ZooKeeper controller = startBroker(1);
        startBroker(2);
        ZooKeeper thirdBroker = startBroker(3);
        create(controller, "/controller", "{\"brokerid\":1}", EPHEMERAL);
        createTopic(controller);
        work();

        configure(20, 0);
        ZooKeeper migration = Clients.connect(address);
        create(migration, "/locks/schema-migration/lock-", "migrate@app-1", EPHEMERAL_SEQUENTIAL);
        work();
        migration.close(); // This releases its lock, with no delete in the log.

        // This one never lets go.
        ZooKeeper report = Clients.connect(address, 40_000);
        create(report, "/locks/nightly-report/lock-", "report@batch-2", EPHEMERAL_SEQUENTIAL);
        configure(50, 1);
        work();

        thirdBroker.close();
        controller.setData("/brokers/topics/orders/2", bytes("{\"leader\":1,\"isr\":[1,2]}"), 0);
        work();
        startBroker(3);

        configureFromStaleVersion();
        configure(40, 2);
        work();
        cleanUpTooMuch();
        work();
    }

    private void install() throws Exception {
        for (String path : List.of(
            "/app", "/brokers", "/brokers/ids", "/brokers/topics", "/locks", "/locks/nightly-report",
            "/locks/schema-migration", "/queue", "/zookeeper/quota/queue")) {
            create(deployer, path, "", PERSISTENT);
        }
        create(deployer, "/zookeeper/quota/queue/zookeeper_limits", "count=500,bytes=-1", PERSISTENT);
        create(deployer, "/zookeeper/quota/queue/zookeeper_stats", "count=0,bytes=0", PERSISTENT);
        create(deployer, "/app/config", config(10), PERSISTENT);
        create(deployer, "/app/config.old", config(5), PERSISTENT);
        create(deployer, "/app/last-cleanup", "never", PERSISTENT);
    }

    private ZooKeeper startBroker(int id) throws Exception {
        ZooKeeper broker = Clients.connect(address, 18_000);
        create(broker, "/brokers/ids/" + id, "{\"host\":\"kafka-" + id + "\",\"port\":9092}", EPHEMERAL);
        return broker;
    }

    private void createTopic(ZooKeeper controller) throws Exception {
        create(controller, "/brokers/topics/orders", "{\"partitions\":3}", PERSISTENT);
        for (int partition = 0; partition < 3; partition++) {
            String state = "{\"leader\":" + (partition + 1) + ",\"isr\":[1,2,3]}";
            create(controller, "/brokers/topics/orders/" + partition, state, PERSISTENT);
        }
    }

    /** About a second of background traffic, in which jobs arrive faster than they are done. */
    private void work() throws Exception {
        for (int job = 1; job <= 21; job++) {
            String order = "{\"task\":\"invoice\",\"order\":" + ++orders + "}";
            jobs.add(create(worker, "/queue/job-", order, PERSISTENT_SEQUENTIAL));
            if (job % 3 == 0) {
                worker.delete(jobs.remove(), 0);
            }
            Thread.sleep(50);
        }
    }

    private void configure(int poolSize, int version) throws Exception {
        deployer.setData("/app/config", bytes(config(poolSize)), version);
    }

    private void configureFromStaleVersion() throws Exception {
        try {
            configure(40, 1);
            throw new IllegalStateException("a stale version was accepted");
        } catch (KeeperException.BadVersionException expected) {
            // The refusal is logged as a transaction of its own.
        }
    }

    private void cleanUpTooMuch() throws Exception {
        ZooKeeper script = Clients.connect(address, 10_000);
        script.multi(List.of(
            Op.delete("/app/config.old", -1),
            Op.delete("/app/config", -1),
            Op.setData("/app/last-cleanup", bytes("cleanup.sh@ops-1"), -1)));
        script.close();
    }

    private static String config(int poolSize) {
        return "{\"db\":\"db-1:5432\",\"pool\":" + poolSize + "}";
    }

    private static String create(ZooKeeper client, String path, String data, CreateMode mode) throws Exception {
        return client.create(path, bytes(data), OPEN_ACL_UNSAFE, mode);
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }
}
