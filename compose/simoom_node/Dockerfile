# One image for servers, clients and the gateway. The harness assembles the context, and builds
# without a network: `python -m simoom.targets.docker.prepare`.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
LABEL simoom.cache=image
USER 0
COPY tools/ /opt/simoom/
RUN ["python3", "-I", "/opt/simoom/install.py"]
HEALTHCHECK NONE
WORKDIR /var/lib/simoom
ENTRYPOINT ["python3", "-I", "-m", "simoom_node"]

# Last, because it changes most often.
COPY source/ /opt/simoom/source/
RUN ["python3", "-I", "-m", "compileall", "-q", "/opt/simoom/source"]
USER 10001:10001
