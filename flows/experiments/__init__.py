"""The continuity experiments: flows of trials on throwaway subjects."""
