# An image for Kubernetes. From the project's root:
#   docker build -f conf/Dockerfile --build-arg SPARK_IMAGE=<your Spark image> -t <your name for it> .
# The base is Spark's own PySpark image, from bin/docker-image-tool.sh, with Python 3.11 or later.
ARG SPARK_IMAGE
FROM ${SPARK_IMAGE}

USER root
COPY pyproject.toml constraints.txt README.md /opt/sparkmine/
COPY sparkmine /opt/sparkmine/sparkmine
COPY jobs /opt/sparkmine/jobs
COPY conf /opt/sparkmine/conf
# Spark puts its own pyspark ahead of the installed one, so the image's version is the one that runs.
RUN python3 -m pip install --no-cache-dir --break-system-packages -c /opt/sparkmine/constraints.txt /opt/sparkmine
USER 185
