FROM python:3.12-slim

# git fetches KernelBench.
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source && rm -rf /source

RUN useradd --create-home kernelindex && install -d -o kernelindex /data
USER kernelindex
ENV KERNELINDEX_HOME=/data
VOLUME /data
EXPOSE 8000
CMD ["kernelindex", "serve", "--host", "0.0.0.0"]
