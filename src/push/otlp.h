/* A profile as a request of OpenTelemetry's protocol, over HTTP with protobuf. */
#ifndef WICK_PUSH_OTLP_H
#define WICK_PUSH_OTLP_H

#include "push/parts.h"

request_maker otlp_request;

#endif
