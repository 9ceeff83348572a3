# Two images: `prosody`, the XMPP server, and `nbswarm`, for every agent and the command line.

FROM debian:bookworm-slim AS base
# One user in both images, so that Prosody can read the files that `nbswarm init` makes.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/nbswarm --shell /usr/sbin/nologin nbswarm
ENV NBSWARM_HOME=/var/lib/nbswarm
# A new volume takes its owner from the folder that it is mounted on.
RUN for folder in . ca tls accounts secrets secrets/coordinator secrets/data-server secrets/miner \
        secrets/classifier secrets/gateway secrets/client secrets/site; do \
        install -d -o nbswarm -g nbswarm -m 700 "$NBSWARM_HOME/$folder"; \
    done


FROM base AS prosody
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends prosody lua-unbound \
    && rm -rf /var/lib/apt/lists/*
COPY --chown=nbswarm:nbswarm config/prosody/ /etc/nbswarm/prosody/
ENV NBSWARM_XMPP_INTERFACE=0.0.0.0
USER 10001:10001
CMD ["prosody", "-F", "--config", "/etc/nbswarm/prosody/prosody.cfg.lua"]


FROM base AS python
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/nbswarm
ENV PATH=/opt/nbswarm/bin:$PATH PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1


# Only the list of dependencies reaches the slow layer, so no other edit makes it run again.
FROM python AS requirements
COPY pyproject.toml /
RUN python -c "import tomllib; \
print(*tomllib.load(open('/pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    > /requirements.txt


FROM python AS nbswarm
COPY --from=requirements /requirements.txt /src/
COPY constraints.txt /src/
RUN pip install -c /src/constraints.txt -r /src/requirements.txt
COPY pyproject.toml README.md /src/
COPY nbcore /src/nbcore
COPY nbswarm /src/nbswarm
COPY agents /src/agents
COPY behaviours /src/behaviours
RUN pip install --no-deps /src && rm -rf /src
USER 10001:10001
ENTRYPOINT ["nbswarm"]
CMD ["--help"]
