# SPDX-License-Identifier: GPL-2.0-only
# An image of memwatchd and memwatchctl, for dist/kubernetes/memwatch.yaml. See docs/clusters.md.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
COPY . /src
RUN /src/dist/build-debs /packages

# The package knows which libraries the programs need.
FROM ${BASE}
COPY --from=build /packages/memwatch_*.deb /tmp/
RUN apt-get update \
	&& apt-get install -y --no-install-recommends /tmp/memwatch_*.deb \
	&& rm -rf /tmp/memwatch_*.deb /var/lib/apt/lists/*
EXPOSE 9847
ENTRYPOINT ["/usr/sbin/memwatchd"]
