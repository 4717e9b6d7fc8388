"""A fixed job with deep stacks: parses a module of the standard library, and writes it back."""
import argparse
import ast
import inspect
import sys

source = inspect.getsource(argparse)
for _ in range(int(sys.argv[1]) if sys.argv[1:] else 100):
    ast.unparse(ast.parse(source))
