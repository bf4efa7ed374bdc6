# ./dev package && docker build -f deploy/Dockerfile -t kiln:0.6.0 .

FROM python:3.11-slim-bookworm AS parts
# The toolkit to serve: one of the lists of NVIDIA's wheels in tools/env.
ARG TOOLKIT=cuda-13.5
COPY tools/env/${TOOLKIT}.txt /tmp/toolkit.txt
RUN pip install --no-deps --no-cache-dir --target /opt/kiln/toolkit -r /tmp/toolkit.txt
COPY dist/kiln-*-linux-x86_64.tar.gz /tmp/kiln.tar.gz
RUN tar -xzf /tmp/kiln.tar.gz -C /opt/kiln --strip-components=1

FROM debian:bookworm-slim
COPY --from=parts /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=parts /opt/kiln /opt/kiln
RUN install -d -m 700 -o 10001 -g 10001 /var/lib/kiln
USER 10001:10001
ENV PATH=/opt/kiln/bin:$PATH KILND_LISTEN=0.0.0.0:7878 KILND_DATA=/var/lib/kiln
VOLUME /var/lib/kiln
EXPOSE 7878
# kilnd does not start without --tokens.
ENTRYPOINT ["kilnd"]
