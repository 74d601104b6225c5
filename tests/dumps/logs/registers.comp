#version 450
layout(local_size_x=1) in;
layout(std430,binding=0) buffer B { vec4 v; vec4 w; uint m; uint c; vec4 o; } b;
void main(){ vec4 x=b.v; for(uint i=0;i<(b.m&3);i++){ x.yz=clamp(-abs(x.xw)*b.w.xy+b.w.zw,0.0,1.0); if(bool(b.c)) x.w=-x.x; }
 b.o=x; uint l[2]=uint[](1,2); l[b.m&1]=b.c; b.c=l[b.c&1]; }
