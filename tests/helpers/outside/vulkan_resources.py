"""A dispatch's buffers and images as Vulkan objects, which live until `cleanup` is closed."""

import vulkan as vk

from .dispatch import StorageBuffer, StorageImage, UniformBuffer
from .image_formats import FORMATS

DESCRIPTOR_TYPES = {
    StorageBuffer: vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
    UniformBuffer: vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
    StorageImage: vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
}
_LAYOUT = vk.VK_IMAGE_LAYOUT_GENERAL
# The package lacks these two bits of Vulkan 1.2.
_ALLOCATE_DEVICE_ADDRESS = 0x2
_USAGE_DEVICE_ADDRESS = 0x20000


def create(device, cleanup, kind, **fields):
    """Calls `vkCreate<kind>` now, and `vkDestroy<kind>` on clean-up."""
    description = getattr(vk, f"Vk{kind}CreateInfo")(**fields)
    handle = getattr(vk, f"vkCreate{kind}")(device.handle, description, None)
    cleanup.callback(getattr(vk, f"vkDestroy{kind}"), device.handle, handle, None)
    return handle


def _allocate(device, cleanup, requirements):
    flags = vk.VkMemoryAllocateFlagsInfo(flags=_ALLOCATE_DEVICE_ADDRESS)
    description = vk.VkMemoryAllocateInfo(
        pNext=flags, allocationSize=requirements.size, memoryTypeIndex=device.host_memory_type
    )
    memory = vk.vkAllocateMemory(device.handle, description, None)
    cleanup.callback(vk.vkFreeMemory, device.handle, memory, None)
    return memory


class Buffer:
    def __init__(self, device, cleanup, data):
        usage = (
            vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
            | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
            | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
            | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
            | _USAGE_DEVICE_ADDRESS
        )
        self._device = device.handle
        self.handle = create(device, cleanup, "Buffer", size=len(data), usage=usage)
        requirements = vk.vkGetBufferMemoryRequirements(device.handle, self.handle)
        memory = _allocate(device, cleanup, requirements)
        vk.vkBindBufferMemory(device.handle, self.handle, memory, 0)
        self._mapped = vk.vkMapMemory(device.handle, memory, 0, len(data), 0)
        self._mapped[:] = data

    def descriptor(self):
        whole = vk.VkDescriptorBufferInfo(buffer=self.handle, range=len(self._mapped))
        return {"pBufferInfo": [whole]}

    def address(self):
        # The package's wrapper of this function drops its result.
        description = vk.VkBufferDeviceAddressInfo(buffer=self.handle)
        return vk.lib.vkGetBufferDeviceAddress(self._device, vk.ffi.addressof(description))

    def read(self):
        return bytes(self._mapped)


class Image:
    """Its texels travel through a buffer, as the layout of an image is the driver's secret."""

    def __init__(self, device, cleanup, image):
        texel = FORMATS[image.format]
        if len(image.data) != image.width * image.height * image.depth * texel.texel_bytes:
            raise ValueError(f"{len(image.data)} bytes do not fit the size of an image")
        format = getattr(vk, f"VK_FORMAT_{texel.vulkan_name}")
        depth, layers = (1, image.depth) if image.arrayed else (image.depth, 1)
        extent = vk.VkExtent3D(image.width, image.height, depth)
        self._handle = create(
            device,
            cleanup,
            "Image",
            imageType=getattr(vk, f"VK_IMAGE_TYPE_{image.dimensions}D"),
            format=format,
            extent=extent,
            mipLevels=1,
            arrayLayers=layers,
            samples=vk.VK_SAMPLE_COUNT_1_BIT,
            usage=vk.VK_IMAGE_USAGE_STORAGE_BIT
            | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT
            | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        )
        requirements = vk.vkGetImageMemoryRequirements(device.handle, self._handle)
        memory = _allocate(device, cleanup, requirements)
        vk.vkBindImageMemory(device.handle, self._handle, memory, 0)
        colour = {"aspectMask": vk.VK_IMAGE_ASPECT_COLOR_BIT, "layerCount": layers}
        self._range = vk.VkImageSubresourceRange(levelCount=1, **colour)
        shape = f"{image.dimensions}D" + "_ARRAY" * image.arrayed
        self._view = create(
            device,
            cleanup,
            "ImageView",
            image=self._handle,
            viewType=getattr(vk, f"VK_IMAGE_VIEW_TYPE_{shape}"),
            format=format,
            subresourceRange=self._range,
        )
        self._staging = Buffer(device, cleanup, image.data)
        self._copy = vk.VkBufferImageCopy(
            imageSubresource=vk.VkImageSubresourceLayers(**colour), imageExtent=extent
        )

    def descriptor(self):
        return {"pImageInfo": [vk.VkDescriptorImageInfo(imageView=self._view, imageLayout=_LAYOUT)]}

    def record_upload(self, commands):
        transition = vk.VkImageMemoryBarrier(
            dstAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT,
            newLayout=_LAYOUT,
            image=self._handle,
            subresourceRange=self._range,
        )
        stages = (vk.VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, vk.VK_PIPELINE_STAGE_TRANSFER_BIT)
        vk.vkCmdPipelineBarrier(commands, *stages, 0, 0, None, 0, None, 1, [transition])
        staging = self._staging.handle
        vk.vkCmdCopyBufferToImage(commands, staging, self._handle, _LAYOUT, 1, [self._copy])

    def record_download(self, commands):
        staging = self._staging.handle
        vk.vkCmdCopyImageToBuffer(commands, self._handle, _LAYOUT, staging, 1, [self._copy])

    def read(self):
        return self._staging.read()
