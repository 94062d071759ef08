#!/usr/bin/env bash
# One container that prints a greeting. With `yarnsim cluster` running:
#
#     yarnsim submit --file examples/hello.sh -- ./hello.sh
echo "Hello from $CONTAINER_ID on $NM_HOST"
