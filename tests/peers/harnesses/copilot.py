"""The real Copilot CLI, offline and with no login."""

from tests.peers.harnesses.programs import PEERS, Program


class Copilot(Program):
    name = "copilot"

    def configure(self):
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "mock"}
        self.env["COPILOT_PROVIDER_BASE_URL"] = f"{self.model.url}/v1"
        self.env["COPILOT_PKG_CACHE_HOME"] = str(PEERS / "copilot-cache")  # Else it unpacks 235 MB into each home.

    def command(self, prompt, *options):
        return [PEERS / "npm/node_modules/.bin/copilot", "--prompt", prompt, "--silent", "--allow-all", *options]
