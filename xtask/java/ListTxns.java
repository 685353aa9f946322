import java.io.File;
import org.apache.zookeeper.server.persistence.FileTxnLog;
import org.apache.zookeeper.server.persistence.TxnLog.TxnIterator;
import org.apache.zookeeper.txn.TxnHeader;

/** ListTxns LOG_DIR: prints the zxid, type, session and time of each logged transaction. */
final class ListTxns {
    public static void main(String[] args) throws Exception {
        TxnIterator txns = new FileTxnLog(new File(args[0], "version-2")).read(0);
        for (boolean more = txns.getHeader() != null; more; more = txns.next()) {
            TxnHeader txn = txns.getHeader();
            System.out.printf("0x%x\t%d\t0x%x\t%d\n", txn.getZxid(), txn.getType(), txn.getClientId(), txn.getTime());
        }
    }
}
