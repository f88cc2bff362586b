C     SPDX-License-Identifier: GPL-2.0-only
      SUBROUTINE CROSS(ME)
      INTEGER*8 NIN, NOUT
      COMMON /TALLY/ NIN, NOUT
      DO 10 I = 1, 3000
         IF (ME .EQ. 1) THEN
C$OMP ATOMIC
            NIN = NIN + 1
         ELSE
C$OMP ATOMIC
            NOUT = NOUT + 1
         END IF
   10 CONTINUE
      END

      SUBROUTINE HIT(ME)
      PARAMETER (NT = 2)
      INTEGER*8 NHITS
      COMMON /PERCPU/ NHITS(NT)
      DO 10 I = 1, 3000
C$OMP ATOMIC
         NHITS(ME) = NHITS(ME) + 1
   10 CONTINUE
      END

      SUBROUTINE SWEEP(NCOL, N)
      INTEGER*8 NCOL(N)
      DO 10 I = 1, 3000
C$OMP ATOMIC
         NCOL(MOD(I, N) + 1) = NCOL(MOD(I, N) + 1) + 1
   10 CONTINUE
      END

      SUBROUTINE GATHER(NSUMS, N, ME)
      INTEGER*8 NSUMS(N)
      DO 10 I = 1, 3000
C$OMP ATOMIC
         NSUMS(ME) = NSUMS(ME) + 1
   10 CONTINUE
      END
