import signal

import pytest

from ros_pcc.signals import stoppable


def load_extension(ending):
    try:
        if ending:
            signal.raise_signal(ending)
    except KeyboardInterrupt:
        pass
    raise ImportError("initialization failed")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_error_is_a_stop_only_if_a_signal_caused_it(ending):
    with pytest.raises(KeyboardInterrupt), stoppable():
        load_extension(ending)
    with pytest.raises(ImportError), stoppable():
        load_extension(None)
