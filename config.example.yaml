# recalld's settings, each at its default. Copy what you want to change to config.yaml, which lives in
# $RECALLD_HOME if that is set, and else in ~/.config/recalld. A variable such as
# RECALLD_RETAIN__EVERY_N_TURNS=5 overrides the file. `recalld config` shows what is in force.

# Off: nothing is captured, written or recalled.
enabled: true
# Off: prompts get no context block. An explicit search still works.
auto_recall: true
# Off: conversations are not captured. An explicit retain still works.
auto_retain: true
# Off: memory is read-only.
write_enabled: true
# Off: subagents are neither captured nor given context.
include_subagents: true
# Off: the commands that an agent runs are not kept, and those that were kept are not given.
keep_commands: true
# How much the daemon logs. No level logs conversation text.
log_level: "info"
# Where memories are kept: `embedded`, in the home, or `hindsight`, on a server.
backend: "embedded"

retain:
  # Retain a session's turns once this many have ended.
  every_n_turns: 3
  # Retain a part batch once its session has been quiet for this long.
  idle_seconds: 60.0

context:
  # The longest that a prompt waits for its block. Unset: 1500 with the embedded back end.
  deadline_ms: null
  # The most memories that one prompt is given.
  max_matches: 8
  # The most characters that those memories take.
  max_match_chars: 1600

semantic:
  # Off: search by keywords alone, and download no model.
  enabled: true
  # The encoder. After a change, memories are embedded again in the background.
  model: "granite"

upkeep:
  # Background work that has been running for this long is queued again.
  stuck_minutes: 30.0
  # The time between consolidations.
  consolidate_minutes: 60.0
  # The local time of the nightly run. One that was missed happens on return.
  nightly_at: "03:30"
  # The audit lists facts older than this.
  stale_days: 180
  # The share of terms that two facts must have in common to be shown as alike.
  prune_threshold: 0.9
  # Off: there are no pages and initiatives, nor their tools.
  pages_enabled: true

consolidation:
  # The most observations that a project keeps.
  project_cap: 40
  # The most observations that the global tier keeps.
  global_cap: 30
  # What an LLM is told to look for in a project.
  project_mission: "Keep this project's lasting decisions, conventions, constraints and pitfalls. Drop progress."
  # What an LLM is told to look for in the global tier.
  global_mission: "Keep the user's lasting preferences and habits. Drop whatever concerns a single project."

mental_models:
  # The most rules that a session is given, and the most lines of your own mental models.
  max_lines: 25
  # The most characters that each of the two takes.
  max_chars: 2500

llm:
  # An OpenAI-compatible endpoint, such as http://localhost:8080/v1. Unset: no LLM is used.
  url: null
  # The model to ask for.
  model: null
  # Sent as a bearer token.
  api_key: null
  # Once a day's calls have used this many, the rest of the day does without.
  daily_tokens: 200000
  # The longest wait for one answer.
  timeout_seconds: 60.0

notes:
  # Off: notes are neither read nor written.
  enabled: true
  # The most notes in one prompt's block.
  max_entries: 40
  # The most characters that those notes take.
  max_chars: 3000

kb:
  # Off: no workspace is indexed or searched.
  enabled: true
  # Off: a search warns of changed files, and leaves them to `recalld kb index`.
  auto_reindex: true
  # How many passages a search gives, unless it asks for another number.
  passages: 6

tools:
  # What `recalld mcp` lists: the six `everyday` tools, or `all`. A tool that is not listed can still be called.
  listed: "everyday"

broker:
  # An MQTT broker to subscribe to: mqtt://host:1883, mqtts://host:8883 or unix:///path.
  url: null
  # The broker keeps the backlog under this name, so each daemon on a broker needs its own.
  client_id: "recalld"
  # The account on the broker.
  username: null
  # That account's password.
  password: null
  # For mqtts: the authority that signed the broker's certificate. Unset: the system's.
  ca_file: null
  # For mqtts: a client certificate.
  cert_file: null
  # For mqtts: that certificate's key.
  key_file: null

hindsight:
  # The server, when `backend` is `hindsight`.
  url: "http://localhost:8888"
  # Its key, if it asks for one.
  api_key: null
  # The base bank. To share memory with omp, give both the same bank id, prefix and scoping.
  bank_id: "omp"
  # If set, the base bank is `<prefix>-<bank id>`.
  bank_id_prefix: ""
  # `per-project-tagged`: one bank, with a tag for each project. `per-project`: a bank for each. `global`: one bank, in
  # which every project sees everything.
  scoping: "per-project-tagged"
  # In `per-project`: copy global facts into each project's bank, where omp can see them.
  mirror_global: false
  # More tags for what projects retain. Global facts stay untagged.
  tags: []
  # The context that the server is given with each document.
  retain_context: "recalld"
  # What a recall reads by default: any of world, experience and observation.
  types: ["world", "experience"]
  # How hard a recall searches by default: low, mid or high.
  budget: "mid"
  # The same for reflect.
  reflect_budget: "low"
  # The most text that one recall takes from a bank.
  max_tokens: 4096
  # If set, recalld keeps mental models of its own, as `<prefix>-<id>`, instead of sharing omp's.
  model_id_prefix: ""
  # On: the missions and caps under `consolidation` replace those of the banks, for all who use them.
  apply_missions: false
  # How long to wait for work that the server's LLM does.
  llm_timeout_seconds: 900.0
  # Off: the nightly run only reports near-duplicates, since others may use the bank.
  nightly_prune: false

compat:
  # Serve omp and other Hindsight clients on this port of 127.0.0.1. `recalld install omp` sets it.
  port: null
  # What those clients must send as their API key.
  token: null
  # Their base bank, with its prefix if it has one. The bank `<bank id>-<label>` is the project `<label>`.
  bank_id: "omp"

# Switches for single projects, by label. They override the general ones.
projects: {}

# Folders whose work, subfolders included, belongs to the project with the given label.
labels: {}
