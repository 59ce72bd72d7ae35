# An image for Kubernetes. From the project's root:
#   docker build -f conf/Dockerfile --build-arg SPARK_IMAGE=<your Spark 4.3 image> -t <your name for it> .
# Spark's images carry an older Python, so only Spark itself, with its jars and entry point, is taken from yours.
ARG SPARK_IMAGE
FROM ${SPARK_IMAGE} AS spark
FROM eclipse-temurin:25-jre AS java
FROM python:3.15-slim

# Spark's entry point runs tini, and its scripts run ps. 185 is the user of Spark's images.
RUN apt-get update && apt-get install -y --no-install-recommends procps tini && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 185 --gid 0 --create-home spark
COPY --from=java /opt/java/openjdk /opt/java/openjdk
COPY --from=spark --chown=185:0 /opt/spark /opt/spark
COPY --from=spark /opt/entrypoint.sh /opt/decom.sh /opt/
ENV JAVA_HOME=/opt/java/openjdk SPARK_HOME=/opt/spark PATH=/opt/java/openjdk/bin:$PATH

COPY pyproject.toml constraints.txt README.md /opt/sparkmine/
COPY sparkmine /opt/sparkmine/sparkmine
COPY jobs /opt/sparkmine/jobs
COPY conf /opt/sparkmine/conf
# Spark puts its own pyspark, if it has one, ahead of the installed one.
RUN pip install --no-cache-dir -c /opt/sparkmine/constraints.txt "/opt/sparkmine[spark]"

USER 185
WORKDIR /opt/spark/work-dir
ENTRYPOINT ["/opt/entrypoint.sh"]
