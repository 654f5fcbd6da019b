"""`emitDecoratorMetadata`. It needs types, so tsc is asked, and its answers become decorators."""
