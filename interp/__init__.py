"""What a shader means: how to run one, and whether one run refines another.

Imports go down these layers: `symbolic`; `concrete`; `walker` and `storage`; `survey` and
`interface`; `lowering`; `alu`, `marks` and `sampling`; `terms` and `policy`. Nothing here is
public.
"""

__all__: list[str] = []
