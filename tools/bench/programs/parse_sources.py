"""A fixed job with deep stacks: parses a module of the standard library, and writes it back."""
import argparse
import ast
import inspect

source = inspect.getsource(argparse)
for _ in range(100):
    ast.unparse(ast.parse(source))
