/* Creates pipelines in a Vulkan driver, with no loader between. It never submits work. */
#define VK_NO_PROTOTYPES
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan_core.h>

#include "host.h"

#define MOST 64
#define MOST_SETS 8
#define ALL_CHANNELS 0xF

static PFN_vkGetInstanceProcAddr look_up;
static VkInstance instance;
static VkDevice device;

#define VK(name) ((PFN_vk##name)look_up(instance, "vk" #name))
#define INFO(Name, NAME, ...) \
   ((Vk##Name##CreateInfo){ VK_STRUCTURE_TYPE_##NAME##_CREATE_INFO, __VA_ARGS__ })

static void
require(VkResult result, const char *what)
{
   if (result < 0) {
      fprintf(stderr, "%s: VkResult %d\n", what, result);
      exit(1);
   }
}

/* With every feature but robust access, under which lowerings would add checks of their own. */
void
open_driver(void *library)
{
   look_up = symbol_of(library, "vk_icdGetInstanceProcAddr");
   VkApplicationInfo application = { VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_3 };
   VkInstanceCreateInfo wanted = INFO(Instance, INSTANCE, .pApplicationInfo = &application);
   require(VK(CreateInstance)(&wanted, NULL, &instance), "creating an instance");
   VkPhysicalDevice physical;
   uint32_t count = 1;
   require(VK(EnumeratePhysicalDevices)(instance, &count, &physical), "listing devices");
   require(count ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED, "finding a device");

   VkPhysicalDeviceVulkan13Features of_13 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES
   };
   VkPhysicalDeviceVulkan12Features of_12 = { VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                              &of_13 };
   VkPhysicalDeviceVulkan11Features of_11 = { VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                              &of_12 };
   VkPhysicalDeviceFeatures2 all = { VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &of_11 };
   VK(GetPhysicalDeviceFeatures2)(physical, &all);
   all.features.robustBufferAccess = of_13.robustImageAccess = VK_FALSE;
   VkDeviceQueueCreateInfo queue =
      INFO(DeviceQueue, DEVICE_QUEUE, .queueCount = 1, .pQueuePriorities = &(float){ 1 });
   VkDeviceCreateInfo info =
      INFO(Device, DEVICE, &all, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue);
   require(VK(CreateDevice)(physical, &info, NULL, &device), "creating a device");
}

struct layout {
   VkDescriptorSetLayout sets[MOST_SETS];
   uint32_t count;
   VkPipelineLayout whole;
};

static struct layout
next_layout(void)
{
   struct layout layout = { .count = next_word() };
   for (unsigned set = 0; set < layout.count; set++) {
      VkDescriptorSetLayoutBinding bindings[MOST];
      uint32_t count = next_word();
      for (unsigned i = 0; i < count; i++) {
         bindings[i] =
            (VkDescriptorSetLayoutBinding){ next_word(), .stageFlags = VK_SHADER_STAGE_ALL };
         bindings[i].descriptorType = next_word();
         bindings[i].descriptorCount = next_word();
      }
      VkDescriptorSetLayoutCreateInfo info = INFO(DescriptorSetLayout, DESCRIPTOR_SET_LAYOUT,
                                                  .bindingCount = count, .pBindings = bindings);
      require(VK(CreateDescriptorSetLayout)(device, &info, NULL, &layout.sets[set]), "a set");
   }
   VkPushConstantRange range = { VK_SHADER_STAGE_ALL, 0, next_word() };
   VkPipelineLayoutCreateInfo info = INFO(
      PipelineLayout, PIPELINE_LAYOUT, .setLayoutCount = layout.count, .pSetLayouts = layout.sets,
      .pushConstantRangeCount = range.size > 0, .pPushConstantRanges = &range);
   require(VK(CreatePipelineLayout)(device, &info, NULL, &layout.whole), "a layout");
   return layout;
}

static VkPipelineShaderStageCreateInfo
next_stage(void)
{
   VkPipelineShaderStageCreateInfo stage =
      INFO(PipelineShaderStage, PIPELINE_SHADER_STAGE, .stage = next_word());
   uint32_t length;
   stage.pName = next_bytes(&length);
   const uint32_t *code = next_bytes(&length);
   VkShaderModuleCreateInfo info =
      INFO(ShaderModule, SHADER_MODULE, .codeSize = length, .pCode = code);
   require(VK(CreateShaderModule)(device, &info, NULL, &stage.module), "a module");
   return stage;
}

/* Its state leaves every output in use, and asks the driver to emulate as little as it can. */
static VkResult
create_graphics(VkGraphicsPipelineCreateInfo info, VkPipeline *pipeline)
{
   VkVertexInputAttributeDescription attributes[MOST];
   VkVertexInputBindingDescription buffer = { .stride = 2048 };
   VkPipelineVertexInputStateCreateInfo input = INFO(
      PipelineVertexInputState, PIPELINE_VERTEX_INPUT_STATE, .vertexBindingDescriptionCount = 1,
      .pVertexBindingDescriptions = &buffer, .vertexAttributeDescriptionCount = next_word(),
      .pVertexAttributeDescriptions = attributes);
   for (unsigned i = 0; i < input.vertexAttributeDescriptionCount; i++) {
      uint32_t location = next_word();
      attributes[i] =
         (VkVertexInputAttributeDescription){ location, 0, next_word(), 32 * location };
   }
   VkFormat formats[MOST];
   VkPipelineColorBlendAttachmentState blends[MOST];
   VkPipelineRenderingCreateInfo targets =
      INFO(PipelineRendering, PIPELINE_RENDERING, .colorAttachmentCount = next_word(),
           .pColorAttachmentFormats = formats, .depthAttachmentFormat = VK_FORMAT_D32_SFLOAT);
   for (unsigned i = 0; i < targets.colorAttachmentCount; i++) {
      formats[i] = next_word();
      blends[i] = (VkPipelineColorBlendAttachmentState){ .colorWriteMask = ALL_CHANNELS };
   }
   VkDynamicState dynamic[] = { VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR };
   info.pNext = &targets;
   info.pVertexInputState = &input;
   info.pInputAssemblyState =
      &INFO(PipelineInputAssemblyState, PIPELINE_INPUT_ASSEMBLY_STATE, .topology = next_word());
   info.pTessellationState =
      &INFO(PipelineTessellationState, PIPELINE_TESSELLATION_STATE, .patchControlPoints = 4);
   info.pViewportState =
      &INFO(PipelineViewportState, PIPELINE_VIEWPORT_STATE, .viewportCount = 1, .scissorCount = 1);
   info.pRasterizationState =
      &INFO(PipelineRasterizationState, PIPELINE_RASTERIZATION_STATE, .lineWidth = 1);
   info.pMultisampleState = &INFO(PipelineMultisampleState, PIPELINE_MULTISAMPLE_STATE,
                                  .rasterizationSamples = VK_SAMPLE_COUNT_4_BIT);
   info.pDepthStencilState =
      &INFO(PipelineDepthStencilState, PIPELINE_DEPTH_STENCIL_STATE, .depthTestEnable = VK_TRUE,
            .depthWriteEnable = VK_TRUE, .depthCompareOp = VK_COMPARE_OP_LESS);
   info.pColorBlendState =
      &INFO(PipelineColorBlendState, PIPELINE_COLOR_BLEND_STATE,
            .attachmentCount = targets.colorAttachmentCount, .pAttachments = blends);
   info.pDynamicState = &INFO(PipelineDynamicState, PIPELINE_DYNAMIC_STATE, .dynamicStateCount = 2,
                              .pDynamicStates = dynamic);
   return VK(CreateGraphicsPipelines)(device, VK_NULL_HANDLE, 1, &info, NULL, pipeline);
}

void
compile_pipeline(void)
{
   VkPipelineShaderStageCreateInfo stages[MOST];
   uint32_t count = next_word();
   for (unsigned i = 0; i < count; i++)
      stages[i] = next_stage();
   struct layout layout = next_layout();
   VkPipeline pipeline = VK_NULL_HANDLE;
   VkResult result;
   if (stages[0].stage == VK_SHADER_STAGE_COMPUTE_BIT) {
      VkComputePipelineCreateInfo info =
         INFO(ComputePipeline, COMPUTE_PIPELINE, .stage = stages[0], .layout = layout.whole);
      result = VK(CreateComputePipelines)(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline);
   } else {
      result = create_graphics(INFO(GraphicsPipeline, GRAPHICS_PIPELINE, .stageCount = count,
                                    .pStages = stages, .layout = layout.whole),
                               &pipeline);
   }
   if (result != VK_SUCCESS) {
      char reason[32];
      snprintf(reason, sizeof(reason), "VkResult %d", result);
      refuse(reason);
   }
   VK(DestroyPipeline)(device, pipeline, NULL);
   VK(DestroyPipelineLayout)(device, layout.whole, NULL);
   for (unsigned i = 0; i < layout.count; i++)
      VK(DestroyDescriptorSetLayout)(device, layout.sets[i], NULL);
   for (unsigned i = 0; i < count; i++)
      VK(DestroyShaderModule)(device, stages[i].module, NULL);
}
