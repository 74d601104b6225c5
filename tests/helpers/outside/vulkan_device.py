"""Opens lavapipe, Mesa's Vulkan driver for the CPU, with every shader feature that it has."""

import os
import platform
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import vulkan as vk

_MANIFESTS = Path("/usr/share/vulkan/icd.d")
_EXTENSIONS = {
    "VK_AMD_shader_trinary_minmax": None,
    "VK_EXT_shader_subgroup_vote": None,
    "VK_EXT_shader_atomic_float": vk.VkPhysicalDeviceShaderAtomicFloatFeaturesEXT,
    "VK_EXT_shader_atomic_float2": vk.VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT,
}


@dataclass(frozen=True)
class Device:
    handle: object
    queue: object
    host_memory_type: int
    abilities: frozenset[str]
    """The names of the features and extensions that are enabled."""


@contextmanager
def open_device():
    with mock.patch.dict(os.environ, _environment()):
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 2, 0))
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        (physical,) = vk.vkEnumeratePhysicalDevices(instance)
        device = _create_device(physical)
    try:
        yield device
    finally:
        vk.vkDestroyDevice(device.handle, None)
        vk.vkDestroyInstance(instance, None)


def _environment():
    for name in (f"lvp_icd.{platform.machine()}.json", "lvp_icd.json"):
        if (manifest := _MANIFESTS / name).exists():
            return {
                "VK_DRIVER_FILES": str(manifest),
                "VK_ICD_FILENAMES": str(manifest),
                "VK_LOADER_LAYERS_DISABLE": "~implicit~",
                "MESA_SHADER_CACHE_DISABLE": "true",
            }
    raise FileNotFoundError("lavapipe is not installed (Debian: mesa-vulkan-drivers)")


def _create_device(physical):
    offered = {e.extensionName for e in vk.vkEnumerateDeviceExtensionProperties(physical, None)}
    extensions = sorted(offered & _EXTENSIONS.keys())
    chain = [vk.VkPhysicalDeviceVulkan11Features()]
    for features in (vk.VkPhysicalDeviceVulkan12Features, *map(_EXTENSIONS.get, extensions)):
        if features:
            chain.append(features(pNext=chain[-1]))
    head = vk.VkPhysicalDeviceFeatures2(pNext=chain[-1])
    vk.vkGetPhysicalDeviceFeatures2(physical, head)
    queue = vk.VkDeviceQueueCreateInfo(queueCount=1, pQueuePriorities=[1.0])
    description = vk.VkDeviceCreateInfo(
        pNext=head, pQueueCreateInfos=[queue], ppEnabledExtensionNames=extensions
    )
    handle = vk.vkCreateDevice(physical, description, None)
    enabled = {
        name
        for features in (head.features, *chain)
        for name in dir(features)
        if getattr(features, name) == vk.VK_TRUE
    }
    return Device(
        handle,
        vk.vkGetDeviceQueue(handle, 0, 0),
        _host_memory_type(physical),
        frozenset({*enabled, *extensions}),
    )


def _host_memory_type(physical):
    wanted = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
    memory = vk.vkGetPhysicalDeviceMemoryProperties(physical)
    types = range(memory.memoryTypeCount)
    return next(i for i in types if memory.memoryTypes[i].propertyFlags & wanted == wanted)
