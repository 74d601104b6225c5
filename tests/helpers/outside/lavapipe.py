"""Runs dispatches on lavapipe: `with open_lavapipe() as run: after = run(dispatch)`."""

import struct
from collections import Counter
from contextlib import ExitStack, closing, contextmanager

import vulkan as vk

from .dispatch import CannotRunError, PushedAddress, Slot, StorageImage
from .vulkan_device import open_device
from .vulkan_resources import DESCRIPTOR_TYPES, Buffer, Image, create

_STAGE = vk.VK_SHADER_STAGE_COMPUTE_BIT
_BIND_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE
_PUSH_CONSTANT_BYTES = 128

_SPIRV_HEADER_BYTES = 20
_OP_CAPABILITY = 17
# A driver may crash on a shader that needs what it lacks, so these are checked first.
_FEATURE_OF_CAPABILITY = {
    9: "shaderFloat16",
    10: "shaderFloat64",
    11: "shaderInt64",
    12: "shaderBufferInt64Atomics",
    22: "shaderInt16",
    39: "shaderInt8",
    4431: "VK_EXT_shader_subgroup_vote",
    5612: "shaderSharedFloat32AtomicMinMax",
    6033: "shaderSharedFloat32AtomicAdd",
}


@contextmanager
def open_lavapipe():
    with open_device() as device, closing(_Lavapipe(device)) as runner:
        yield runner


class _Lavapipe:
    """Keeps its last pipeline, as a piglit test dispatches one shader many times."""

    def __init__(self, device):
        self._device = device
        self._pipeline_key = None
        self._pipeline_cleanup = ExitStack()

    def close(self):
        self._pipeline_key = None
        self._pipeline_cleanup.close()

    def __call__(self, dispatch):
        self._prepare_pipeline(dispatch)
        with ExitStack() as cleanup:
            objects = {
                place: Image(self._device, cleanup, resource)
                if isinstance(resource, StorageImage)
                else Buffer(self._device, cleanup, resource.data)
                for place, resource in dispatch.resources.items()
            }
            images = [image for image in objects.values() if isinstance(image, Image)]
            with self._submitted(cleanup) as commands:
                for image in images:
                    image.record_upload(commands)
                _record_barrier(commands)
                vk.vkCmdBindPipeline(commands, _BIND_POINT, self._pipeline)
                self._bind_descriptors(commands, cleanup, dispatch, objects)
                self._push_constants(commands, dispatch, objects)
                vk.vkCmdDispatch(commands, *dispatch.workgroups)
                _record_barrier(commands)
                for image in images:
                    image.record_download(commands)
                _record_barrier(commands)
            return {place: resource.read() for place, resource in objects.items()}

    def _prepare_pipeline(self, dispatch):
        types = _descriptor_types(dispatch)
        key = (dispatch.spirv, types, dispatch.specialisation)
        if key == self._pipeline_key:
            return
        self.close()
        device, cleanup = self._device, self._pipeline_cleanup
        _require_features(device, dispatch.spirv)
        self._set_layouts = [
            create(device, cleanup, "DescriptorSetLayout", pBindings=_bindings(types, number))
            for number in range(max((slot.set for slot in types), default=0) + 1)
        ]
        pushed = vk.VkPushConstantRange(stageFlags=_STAGE, size=_PUSH_CONSTANT_BYTES)
        self._layout = create(
            device,
            cleanup,
            "PipelineLayout",
            pSetLayouts=self._set_layouts,
            pPushConstantRanges=[pushed],
        )
        code = dispatch.spirv
        stage = vk.VkPipelineShaderStageCreateInfo(
            stage=_STAGE,
            module=create(device, cleanup, "ShaderModule", codeSize=len(code), pCode=code),
            pName="main",
            pSpecializationInfo=_specialisation(dispatch.specialisation),
        )
        description = vk.VkComputePipelineCreateInfo(stage=stage, layout=self._layout)
        (self._pipeline,) = vk.vkCreateComputePipelines(device.handle, None, 1, [description], None)
        cleanup.callback(vk.vkDestroyPipeline, device.handle, self._pipeline, None)
        self._pipeline_key = key

    def _bind_descriptors(self, commands, cleanup, dispatch, objects):
        types, count = _descriptor_types(dispatch), len(self._set_layouts)
        sizes = [vk.VkDescriptorPoolSize(*size) for size in Counter(types.values()).items()]
        pool = create(self._device, cleanup, "DescriptorPool", maxSets=count, pPoolSizes=sizes)
        wanted = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=self._set_layouts)
        sets = vk.vkAllocateDescriptorSets(self._device.handle, wanted)
        for slot, descriptor_type in types.items():
            write = vk.VkWriteDescriptorSet(
                dstSet=sets[slot.set],
                dstBinding=slot.binding,
                dstArrayElement=slot.element,
                descriptorCount=1,
                descriptorType=descriptor_type,
                **objects[slot].descriptor(),
            )
            vk.vkUpdateDescriptorSets(self._device.handle, 1, [write], 0, None)
        vk.vkCmdBindDescriptorSets(commands, _BIND_POINT, self._layout, 0, count, sets, 0, None)

    def _push_constants(self, commands, dispatch, objects):
        data = bytearray(dispatch.push_constants.ljust(_PUSH_CONSTANT_BYTES, b"\0"))
        for place, buffer in objects.items():
            if isinstance(place, PushedAddress):
                struct.pack_into("<Q", data, place.offset, buffer.address())
        values = vk.ffi.from_buffer(data)
        vk.vkCmdPushConstants(commands, self._layout, _STAGE, 0, len(data), values)

    @contextmanager
    def _submitted(self, cleanup):
        """A command buffer to record into. It has run when the block is left."""
        pool = create(self._device, cleanup, "CommandPool")
        wanted = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        (commands,) = vk.vkAllocateCommandBuffers(self._device.handle, wanted)
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        yield commands
        vk.vkEndCommandBuffer(commands)
        submission = vk.VkSubmitInfo(pCommandBuffers=[commands])
        vk.vkQueueSubmit(self._device.queue, 1, [submission], None)
        vk.vkQueueWaitIdle(self._device.queue)


def _require_features(device, spirv):
    for feature in _needed_features(spirv):
        if feature not in device.abilities:
            raise CannotRunError(f"lavapipe lacks {feature}")


def _needed_features(spirv):
    if b"SPV_AMD_shader_trinary_minmax" in spirv:
        yield "VK_AMD_shader_trinary_minmax"
    # Capabilities open a module, and each takes two words.
    for offset in range(_SPIRV_HEADER_BYTES, len(spirv), 8):
        opcode, _, capability = struct.unpack_from("<HHI", spirv, offset)
        if opcode != _OP_CAPABILITY:
            return
        if capability in _FEATURE_OF_CAPABILITY:
            yield _FEATURE_OF_CAPABILITY[capability]


def _descriptor_types(dispatch):
    return {
        place: DESCRIPTOR_TYPES[type(resource)]
        for place, resource in dispatch.resources.items()
        if isinstance(place, Slot)
    }


def _bindings(types, set_number):
    last_elements = {slot.binding: slot for slot in sorted(types) if slot.set == set_number}
    return [
        vk.VkDescriptorSetLayoutBinding(binding, types[slot], slot.element + 1, _STAGE)
        for binding, slot in last_elements.items()
    ]


def _specialisation(words):
    if not words:
        return None
    return vk.VkSpecializationInfo(
        pMapEntries=[vk.VkSpecializationMapEntry(id, 4 * i, 4) for i, id in enumerate(words)],
        dataSize=4 * len(words),
        pData=vk.ffi.new("uint32_t[]", list(words.values())),
    )


def _record_barrier(commands):
    stage = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
    barrier = vk.VkMemoryBarrier(
        srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
        dstAccessMask=vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
    )
    after = stage | vk.VK_PIPELINE_STAGE_HOST_BIT
    vk.vkCmdPipelineBarrier(commands, stage, after, 0, 1, [barrier], 0, None, 0, None)
