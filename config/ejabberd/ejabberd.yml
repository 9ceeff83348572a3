# ejabberd 23.01 for a swarm: the same file on every node of a cluster. See docs/many-hosts.md.

define_macro:
  DOMAIN: swarm.example.org
  # The domain's certificate and its key. Both may be in one file.
  CERTIFICATES: [/etc/ejabberd/swarm.pem]
  INTERFACE: 0.0.0.0
  PORT: 5222

hosts: [DOMAIN]
certfiles: CERTIFICATES
loglevel: warning
acme: { auto: false }

listen:
  - module: ejabberd_c2s
    ip: INTERFACE
    port: PORT
    starttls_required: true
    # Debian's stock rate of 3 kB/s would take minutes over a small data set.
    shaper: none
    # Far above the agents' own limit, so that they can answer "too large" first.
    max_stanza_size: 16777216

# Accounts are made with `ejabberdctl register`, on any node, and kept as hashes on all.
auth_method: internal
auth_password_format: scram

s2s_access: none

shaper_rules:
  # Replicas share an account. Past the stock limit of 10, each login would end another.
  max_user_sessions: 1000

# No mod_register, and no mod_offline, which would deliver stale requests.
modules:
  mod_disco: {}
  mod_ping: {}
  mod_roster: {}
