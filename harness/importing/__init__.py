"""Real shaders: from GLSL and SPIR-V, through a target's front end, to NIR."""
