"""The texts of a notebook's cells."""

DEFINITION = """
    library: cell
    ops:
      scale:
        inputs:
          x: f32[N]
        outputs:
          y: f32[N]
        grad: auto
"""


def kernel(value):
    return f"""
        OPW_KERNEL(scale) {{
          for (int64_t i = 0; i < a->N; i++) {{
            const float x = a->x[i];
            a->y[i] = {value};
          }}
          return OPW_OK;
        }}
    """
