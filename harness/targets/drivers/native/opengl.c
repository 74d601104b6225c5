/* Compiles and links programs in an OpenGL driver, through EGL with no surface. It never draws. */
#define EGL_NO_PLATFORM_SPECIFIC_TYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <stdio.h>
#include <stdlib.h>

#include "host.h"

static PFNEGLGETPROCADDRESSPROC look_up;

#define CALL(name, NAME) ((PFN##NAME##PROC)look_up(#name))

void
open_driver(void *library)
{
   look_up = symbol_of(library, "eglGetProcAddress");
   EGLDisplay display = CALL(eglGetPlatformDisplay, EGLGETPLATFORMDISPLAY)(
      EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
   CALL(eglInitialize, EGLINITIALIZE)(display, NULL, NULL);
   CALL(eglBindAPI, EGLBINDAPI)(EGL_OPENGL_API);
   EGLContext context =
      CALL(eglCreateContext, EGLCREATECONTEXT)(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
   if (!context || !CALL(eglMakeCurrent, EGLMAKECURRENT)(display, NULL, NULL, context)) {
      fprintf(stderr, "creating a context: EGL error %#x\n", CALL(eglGetError, EGLGETERROR)());
      exit(1);
   }
}

void
compile_pipeline(void)
{
   char log[1000] = "";
   GLuint program = CALL(glCreateProgram, GLCREATEPROGRAM)();
   GLint is_good = GL_TRUE;
   for (uint32_t count = next_word(), length; count-- && is_good;) {
      GLuint shader = CALL(glCreateShader, GLCREATESHADER)(next_word());
      if (!shader) {
         refuse("it lacks one of these stages");
         return;
      }
      const char *text = next_bytes(&length);
      CALL(glShaderSource, GLSHADERSOURCE)(shader, 1, &text, NULL);
      CALL(glCompileShader, GLCOMPILESHADER)(shader);
      CALL(glGetShaderiv, GLGETSHADERIV)(shader, GL_COMPILE_STATUS, &is_good);
      CALL(glGetShaderInfoLog, GLGETSHADERINFOLOG)(shader, sizeof(log), NULL, log);
      CALL(glAttachShader, GLATTACHSHADER)(program, shader);
      CALL(glDeleteShader, GLDELETESHADER)(shader);
   }
   if (is_good) {
      CALL(glLinkProgram, GLLINKPROGRAM)(program);
      CALL(glGetProgramiv, GLGETPROGRAMIV)(program, GL_LINK_STATUS, &is_good);
      CALL(glGetProgramInfoLog, GLGETPROGRAMINFOLOG)(program, sizeof(log), NULL, log);
   }
   if (!is_good)
      refuse(log);
   CALL(glDeleteProgram, GLDELETEPROGRAM)(program);
}
