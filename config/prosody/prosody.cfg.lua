-- Prosody 0.12 for a swarm. The certificate and the accounts are those of the home NBSWARM_HOME.
-- It listens on NBSWARM_XMPP_INTERFACE (default 127.0.0.1) and NBSWARM_XMPP_PORT (default 5222).

local home = ENV_NBSWARM_HOME

plugin_paths = { CFG_CONFIGDIR }
data_path = ENV_NBSWARM_XMPP_DATA or "/tmp"
certificates = home .. "/tls"
storage = "memory"
log = { warn = "*stdout" }
run_as_root = ENV_NBSWARM_XMPP_AS_ROOT == "1"

interfaces = { ENV_NBSWARM_XMPP_INTERFACE or "127.0.0.1" }
c2s_ports = { tonumber(ENV_NBSWARM_XMPP_PORT or "5222") }
c2s_require_encryption = true

-- No `limits` (10 kB/s), no `register`, no `offline` (stale requests), and no other servers.
modules_enabled = { "roster", "saslauth", "tls", "disco", "ping" }
modules_disabled = { "offline", "s2s", "s2s_auth_certs" }

authentication = "nbswarm"
nbswarm_accounts = home .. "/accounts/accounts.json"

-- Far above the agents' own limit, so that they can answer "too large" before Prosody disconnects.
c2s_stanza_size_limit = 16 * 1024 * 1024

-- Large reads and generational collection make bulk rows several times faster.
network_default_read_size = 256 * 1024
network_settings = { nagle = false, read_size = 256 * 1024 }
gc = { mode = "generational" }

VirtualHost "localhost"
ssl = { certificate = home .. "/tls/localhost.crt", key = home .. "/tls/localhost.key" }
