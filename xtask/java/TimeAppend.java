import java.io.File;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.server.persistence.FileTxnLog;
import org.apache.zookeeper.txn.SetDataTxn;
import org.apache.zookeeper.txn.TxnHeader;

/** TimeAppend DIR COUNT SYNC_EVERY PATH VALUE_BYTES: prints the seconds that a warm JVM takes. */
final class TimeAppend {
    private static final int WARM_UP = 200_000;

    public static void main(String[] args) throws Exception {
        SetDataTxn txn = new SetDataTxn(args[3], new byte[Integer.parseInt(args[4])], 1);
        append(new File(args[0], "warm-up"), txn, WARM_UP, 1000);
        long start = System.nanoTime();
        append(new File(args[0], "timed"), txn, Integer.parseInt(args[1]), Integer.parseInt(args[2]));
        System.out.println((System.nanoTime() - start) / 1e9);
    }

    private static void append(File dir, SetDataTxn txn, int count, int syncEvery) throws Exception {
        dir.mkdir();
        FileTxnLog log = new FileTxnLog(dir);
        for (int zxid = 1; zxid <= count; zxid++) {
            Dialect.append(log, new TxnHeader(1, zxid, zxid, 0, ZooDefs.OpCode.setData), txn);
            if (zxid % syncEvery == 0) {
                log.commit();
            }
        }
        log.close();
    }
}
