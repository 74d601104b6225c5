"""Generated shaders as SPIR-V for Vulkan, which is how a real driver takes them."""
