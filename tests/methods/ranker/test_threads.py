import numpy  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

from ldkp.methods.ranker import threads


def test_calls_that_overlap_keep_one_thread_until_the_last_has_ended():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    threads._libraries.cache_clear()
    first, second = threads.one_thread(), threads.one_thread()
    with threadpool_limits(2, "blas"):
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {2}
