from concurrent.futures import ThreadPoolExecutor, wait

from recalld.backends.embedded.index.vector_file import VectorFile
from recalld.store.database import Connections


def test_a_query_does_not_open_a_file_that_is_half_replaced(root, monkeypatch):
    vectors, own, queries = VectorFile(root / "vectors.db", "encoder"), Connections.own, []

    def query_first(connections):
        monkeypatch.undo()
        queries.append(pool.submit(vectors.wholes, 1, 0, 1, 1))
        wait(queries, 0.5)
        return own(connections)

    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(Connections, "own", query_first)
        vectors.clear()
        assert queries[0].result() == []
    vectors.close()
