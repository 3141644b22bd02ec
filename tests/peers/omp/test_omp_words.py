from tests.peers.omp.program import Program
from tests.support.daemon import eventually


def test_a_built_in_command_is_kept_as_it_was_typed(daemon, model):
    def typed():
        query = "SELECT text FROM memories JOIN projects ON projects.id = project WHERE label = ? AND role = 'user'"
        return daemon.sql(query, "commands")

    with Program(daemon, model).session("commands") as say:
        say("/init mind the locks")
        eventually(typed)
        say("/green")
        eventually(lambda: len(typed()) == 2)
    assert "AGENTS.md" in model.heard()
    assert sorted(typed()) == [("/green",), ("/init mind the locks",)]
