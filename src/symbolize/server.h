/* The symbolizer process, which reads files and answers the worker's queries. See protocol.h. */
#ifndef WICK_SYMBOLIZE_SERVER_H
#define WICK_SYMBOLIZE_SERVER_H

__attribute__((noreturn)) void server_main(void);

#endif
