"""Two threads take the same two locks in opposite orders, and never end."""
import threading

stock = threading.RLock()
ledger = threading.RLock()
both_hold_one = threading.Barrier(2)


def sell() -> None:
    with stock:
        both_hold_one.wait()
        with ledger:
            print("sold")


def refund() -> None:
    with ledger:
        both_hold_one.wait()
        with stock:
            print("refunded")


threading.Thread(target=refund).start()
sell()
