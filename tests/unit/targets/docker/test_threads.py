import asyncio
import signal
import threading

import pytest

from simoom.targets.docker.threads import LoopThread


def test_an_interrupt_that_lands_on_the_loops_thread_reaches_the_caller():
    outlasted = []

    async def be_signalled():
        await asyncio.sleep(0.05)
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        await asyncio.sleep(20)
        outlasted.append(True)

    thread = LoopThread()
    with pytest.raises(KeyboardInterrupt):
        thread.run(be_signalled())
    thread.stop()

    assert not outlasted
